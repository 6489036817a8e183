/* The text of kernels.ptx. */
extern const char kernels_ptx[];
