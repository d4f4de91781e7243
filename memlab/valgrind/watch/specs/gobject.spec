# SPDX-License-Identifier: GPL-2.0-or-later
# GLib's objects and their references: --track=gobject

# An object's constructor makes other objects, and its last release may bring it back to life.
heap gobject: names=optional, objects=yes

# The types that descend from GObject, whose own number is 80, and the size of each one's instances.
set g_type_register_static: if=sizes[arg1], sizes[result]=u16(arg3[6])
set g_type_register_static_simple: if=sizes[arg1], sizes[result]=u32(arg5)
set g_type_module_register_type: if=sizes[arg2], sizes[result]=u16(arg4[6])
set g_type_register_fundamental: if=arg1 == 80, sizes[80]=u16(arg3[6])

alloc g_type_create_instance: if=sizes[arg1], size=sizes[arg1]
free g_type_free_instance: ptr=arg1

# g_object_ref_sink and the toggle references call these two.
retain g_object_ref: ptr=arg1
release g_object_unref: ptr=arg1
