"""Choose the device, the precision and the kernels that networks run on."""
