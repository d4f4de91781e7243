-- SPDX-License-Identifier: GPL-2.0-or-later
-- A real database: many short-lived blocks.

CREATE TABLE orders(id INTEGER PRIMARY KEY, customer TEXT, total REAL, note TEXT);
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200000)
INSERT INTO orders SELECT i, printf('customer-%d', i * 7919 % 5003), i * 37 % 1000 / 10.0, hex(i * 2654435761) FROM n;
CREATE INDEX by_customer ON orders(customer, total);
SELECT count(*), sum(length(notes)) FROM (SELECT group_concat(upper(note) || '/' || replace(customer, '-', '_')) AS notes FROM orders GROUP BY customer);
SELECT count(DISTINCT json_extract(json_object('c', customer, 't', total), '$.c')) FROM orders;
