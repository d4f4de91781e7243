# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian programs, the work that each does and its input. compare_real_programs.py runs them."""

import json
import shlex
import socket
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field

HTTP_REQUESTS = 3000


@dataclass
class Program:
    """A server has a client, which gets the port; the server then gets SIGTERM."""

    name: str
    language: str
    command: str
    env: dict = field(default_factory=dict)
    client: Callable | None = None

    def words(self, port):
        return shlex.split(self.command.replace("@PORT@", str(port)))


def converse(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=120) as connection:
        connection.sendall(request.encode())
        return connection.makefile("rb").read().decode()


def redis_client(port):
    commands = "".join(f"SET key{n} value{n}\r\nRPUSH list{n % 50} {n}\r\n" for n in range(3000))
    assert converse(port, f"{commands}DBSIZE\r\nQUIT\r\n").endswith(":3050\r\n+OK\r\n")


def memcached_client(port):
    commands = "".join(f"set key{n} 0 0 5\r\nvalue\r\nstats sizes\r\n" for n in range(100))
    for _ in range(120):
        assert converse(port, f"{commands}quit\r\n").count("STORED") == 100


def http_client(port):
    for n in range(HTTP_REQUESTS):
        assert " 200 OK" in converse(port, f"GET /listed/?{n} HTTP/1.0\r\n\r\n")


def compiler_proper(name):
    return subprocess.check_output(["gcc", f"-print-prog-name={name}"], text=True).strip()


PERL_WORK = "my %h; push @{$h{$_ % 5000}}, qq(v$_) for 1..30000; print scalar keys %h"
PYTHON_WORK = "import json; print(len(json.dumps(json.load(open('items.json')))))"
LUA_WORK = "t = {} for i = 1, 30000 do t[i % 500] = {i, 'v' .. i} end print(#t)"
PROGRAMS = [
    Program(
        "redis-server", "C", "redis-server --bind 127.0.0.1 --port @PORT@ --save ''", client=redis_client
    ),
    Program("memcached", "C", "memcached -u root -l 127.0.0.1 -p @PORT@ -t 2", client=memcached_client),
    Program("nginx", "C", "/usr/sbin/nginx -p . -e error.log -c nginx.conf", client=http_client),
    Program("lighttpd", "C", "/usr/sbin/lighttpd -D -f lighttpd.conf", client=http_client),
    Program("sqlite3", "C", "sqlite3 :memory: '.read rows.sql'"),
    Program("jq", "C", "jq -c 'group_by(.group) | map(length)' items.json"),
    Program("lua", "C", f'lua5.4 -e "{LUA_WORK}"'),
    Program("perl", "C", f"perl -e '{PERL_WORK}'", {"PERL_HASH_SEED": "1"}),
    Program(
        "python",
        "C",
        f'/usr/bin/python3 -S -c "{PYTHON_WORK}"',
        {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "1"},
    ),
    Program("gawk", "C", "gawk '{ seen[$1] = seen[$1] $2 } END { print length(seen) }' pairs.txt"),
    Program(
        "bash", "C", "bash -c 'declare -A a; for i in {1..1500}; do a[k$i]=$((i * i)); done; echo ${#a[@]}'"
    ),
    Program("make", "C", "make -n -f rules.mk"),
    Program("m4", "C", "m4 macros.m4"),
    Program("git", "C", "git -C repository log --stat -p"),
    Program("xmllint", "C", "xmllint --xpath 'count(//item)' items.xml"),
    Program("xsltproc", "C", "xsltproc names.xsl items.xml"),
    Program("dot", "C", "dot -Tplain edges.dot"),
    Program("openssl", "C", "openssl list -cipher-algorithms -digest-algorithms -encoders -decoders"),
    Program("as", "C", "as -o assembled.o functions.s"),
    Program("objdump", "C", "objdump -d -l functions.o"),
    Program("cc1", "C++", f"{compiler_proper('cc1')} -quiet -O1 few_functions.c -o compiled.s"),
    Program("cmake", "C++", "cmake -P lists.cmake"),
    Program("ninja", "C++", "ninja -n -f steps.ninja"),
    Program("protoc", "C++", "protoc --cpp_out=. messages.proto"),
    Program("troff", "C++", "troff -man -Tascii manual.1"),
    Program("clang-format", "C++", "clang-format --style=LLVM few_functions.c"),
]


def repeat(template, count):
    """The template for n = 0, 1...; m is an earlier number."""
    return "".join(template.replace("@N@", str(n)).replace("@M@", str(n * 7 // 11)) for n in range(count))


def text_inputs(folder, port):
    function = "int f@N@(int *a, int n) { int s = @N@; while (n--) s += a[n] * @M@; return s; }\n"
    temporary_paths = "".join(
        f"{use}_temp_path tmp;" for use in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    )
    return {
        "nginx.conf": "daemon off; master_process off; pid nginx.pid; events {} http { access_log off; "
        f"{temporary_paths} server {{ listen 127.0.0.1:{port}; root .; autoindex on; }} }}",
        "lighttpd.conf": f'server.document-root = "{folder}"\nserver.bind = "127.0.0.1"\n'
        f'server.port = {port}\ndir-listing.activate = "enable"\n',
        "listed/file.txt": "text\n",
        "rows.sql": "create table t(a, b); create index i on t(b);\n"
        + repeat("insert into t values(@N@, 'v@M@');\n", 2000)
        + "select count(distinct b) from t;\n",
        "items.json": json.dumps([{"name": f"item{n}", "group": n % 17, "tags": [n]} for n in range(4000)]),
        "pairs.txt": repeat("key@M@ value@N@\n", 10000),
        "rules.mk": "all:" + repeat(" t@N@", 1000) + "\n" + repeat("t@N@: ; echo $(subst t,u,$@)\n", 1000),
        "macros.m4": repeat("define(`m@N@', `$1 @N@')m@M@(x)\n", 5000),
        "items.xml": "<items>" + repeat('<item id="i@N@"><name>n@M@</name></item>', 3000) + "</items>",
        "names.xsl": '<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform">'
        '<template match="item"><value-of select="concat(@id, name)"/></template></stylesheet>',
        "edges.dot": "digraph {" + repeat("n@M@ -> n@N@;", 300) + "}",
        "functions.c": repeat(function, 3000),
        "few_functions.c": repeat(function, 40),
        "lists.cmake": "foreach(n RANGE 1000)\nlist(APPEND all item${n})\nendforeach()\n",
        "steps.ninja": "rule touch\n command = touch $out\n" + repeat("build out@N@: touch\n", 2000),
        "messages.proto": 'syntax = "proto3";\n' + repeat("message M@N@ { string a = 1; M@M@ b = 2; }\n", 20),
        "manual.1": ".TH MANUAL 1\n" + repeat(".SH PART@N@\nSome\n.B bold\nwords about part @M@.\n", 200),
    }


def write_inputs(folder, port):
    for name, text in text_inputs(folder, port).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)
    for step in ("-S functions.c", "-c functions.s"):
        subprocess.run(["gcc", "-g", *step.split()], cwd=folder, check=True)
    commit = "commit refs/heads/main\ncommitter test <test@example.invalid> 1 +0000\ndata 0\n"
    history = repeat(commit + "M 644 inline file@M@\ndata <<END\nline @N@\nEND\n", 300)
    subprocess.run(["git", "init", "-q", "-b", "main", "repository"], cwd=folder, check=True)
    subprocess.run(
        ["git", "fast-import", "--quiet"], cwd=folder / "repository", input=history.encode(), check=True
    )
