return function(benchmark)
  local backend = benchmark.backend or "c"
  return type(backend) == "table" and backend or require("search.backends" .. "." .. backend)
end
