#include <cuda.h>

/* Opens the driver and returns its cuInit's status. If there is no driver, *why
   is set to the reason, which the caller frees. */
CUresult fv_load_driver(char **why);
