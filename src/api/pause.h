// omp_pause_resource and omp_pause_resource_all, which are libomp's. Either kind of pause empties
// the memory caches. Mapped data stays valid, which OpenMP allows for a hard pause too.
#pragma once

namespace ferry {

/// Makes a pause of the host empty the caches too. Call it once.
void watchForPause();

} // namespace ferry
