-- OpenCL adds nothing to `reproduce`.
return {}
