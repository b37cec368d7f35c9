#pragma once

namespace sortie::local {

/// From now on, any descendant whose parent dies becomes a child of this process, however it has detached itself.
void adopt_orphans();

/// Kills and reaps every child, and each orphan that this leaves.
void kill_all_descendants();

}  // namespace sortie::local
