#include <cuda.h>

/* Fills the slots from libcuda.so.1. Returns NULL, or why not, which the caller frees. */
char *fv_open_driver(void);

/* Calls the opened driver's cuInit. */
CUresult fv_start_driver(void);
