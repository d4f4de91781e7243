// SPDX-License-Identifier: GPL-2.0-or-later
// A server loop on APR's pools that puts one thing per request in the wrong pool.
// lint-flags: -isystem /usr/include/apr-1.0
#define _GNU_SOURCE
#include <apr_pools.h>
#include <apr_strings.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

void* volatile settings;

static void serve(apr_pool_t* server, apr_pool_t* request, int number)
{
   apr_pool_t* scratch;
   apr_pool_create(&scratch, request);
   memset(apr_palloc(scratch, 20000), 1, 20000);
   apr_psprintf(request, "request %03d", number);
   apr_pstrdup(request, "GET /");
   memset(apr_palloc(server, 1000), 1, 1000); // the wrong pool
}

int main(int argc, char** argv)
{
   apr_pool_t* server;
   apr_pool_t* request;
   apr_initialize();
   apr_pool_create(&server, NULL);
   settings = apr_pcalloc(server, 300);
   apr_pool_create(&request, server);
   for (int number = 0; number < 50; number++) {
      serve(server, request, number);
      apr_pool_clear(request);
   }
   apr_pool_destroy(request);
   if (argc > 1)
      apr_terminate();
   return 0;
}
