// SPDX-License-Identifier: GPL-2.0-or-later
// Loses a cycle of shared_ptr that is longer than those of its containers.

#include <list>
#include <map>
#include <memory>
#include <vector>

struct Session;

struct Connection {
   std::shared_ptr<Session> session;
};

struct Session : std::enable_shared_from_this<Session> {
   std::map<int, int> settings = {{1, 1}, {2, 2}, {3, 3}};
   std::list<int> pending = {1, 2};
   std::shared_ptr<int> limit = std::make_shared<int>();
   std::vector<std::shared_ptr<Connection>> connections;
};

static void open_session()
{
   auto session = std::make_shared<Session>();
   session->connections.push_back(std::make_shared<Connection>());
   session->connections[0]->session = session;
}

int main()
{
   for (int i = 0; i < 10; i++)
      open_session();
}
