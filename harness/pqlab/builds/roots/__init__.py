"""Root file systems that are unpacked from Debian: strongSwan's, a guest kernel's, and QEMU's."""
