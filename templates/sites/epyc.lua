-- AMD EPYC: a rank for each L3, whose cores BLIS's threads share. The nodes come from --topology.
return {
  name = "epyc",
  layout = "l3",
  thread_variables = { "BLIS_NUM_THREADS" },
  transport = "knem",
}
