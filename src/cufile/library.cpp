// NVIDIA's cuFile library, loaded at run time.
