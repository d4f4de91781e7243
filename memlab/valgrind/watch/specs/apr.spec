# SPDX-License-Identifier: GPL-2.0-or-later
# The pools of the Apache Portable Runtime, as in httpd and Subversion: --track=apr

heap apr: names=optional

# apr_pcalloc is a macro around apr_palloc, and apr_pstrdup and its kin call it.
alloc apr_palloc | apr_palloc_debug | apr_pcalloc | apr_pcalloc_debug: pool=arg1, size=arg2
alloc apr_pvsprintf | apr_psprintf: pool=arg1, size=strlen(result) + 1

# The first pool is the one that apr_initialize makes. A pool with no parent belongs to it.
let root = roots[0]
set apr_pool_create_ex | apr_pool_create_ex_debug: success=0, roots[0]=root or *arg1
set apr_pool_destroy | apr_pool_destroy_debug: if=arg1 == root, roots[0]=0

create apr_pool_create_ex | apr_pool_create_ex_debug: success=0, pool=*arg1, parent=arg2 or root
create apr_pool_create_unmanaged_ex | apr_pool_create_unmanaged_ex_debug: success=0, pool=*arg1
reset apr_pool_clear | apr_pool_clear_debug: pool=arg1
destroy apr_pool_destroy | apr_pool_destroy_debug: pool=arg1
