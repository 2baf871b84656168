-- Any Slurm cluster. Its nodes come from --topology, or from a profile that extends this one.
return {
  name = "slurm",
  launcher = "slurm",
}
