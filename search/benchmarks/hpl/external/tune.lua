-- The former name of this module.
return function(session, _, finish)
  return require("search.benchmarks.hpl.external")(session, finish)
end
