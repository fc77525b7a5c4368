// Which physical pages hold an executable's code.
#pragma once

namespace pqlab {

// Copies all of this process's code, its shared libraries' too, to new physical pages at the same addresses.
//
// The kernel keeps a file in the same pages for hours, and some pages collide in the core's caches: on a Zen
// 5, one copy of an executable can take 40% longer than another. With pages of its own, each launch has new
// luck. Where the system forbids writing to code, the launch keeps the file's pages.
void MoveCodeToNewPages();

}  // namespace pqlab
