"""Turns a build's name into an executable, and talks to it. Each row imports only from the rows below it.

implementations, layouts    one build's code for one algorithm; the same code, linked in many orders
loaded                      the files that a running executable has loaded
build, driver               compiles and links an executable; the client of its protocol
spec                        a build as users name it
libraries/                  the recipes
shared_objects, elf         copies of shared libraries; what such a file says of itself
platform                    a host, with how to build for it and launch on it
roots/, cores               file systems from Debian, and emulators; a machine's cores
sources, toolchain          source trees; compilers
packages, cache, contents   system packages; the cache's entries, and what each must hold
"""
