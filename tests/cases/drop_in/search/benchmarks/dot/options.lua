-- The dot product's option, --length.

---@type BenchmarkOptions
return {
  declared = {
    { name = "length", value = "N", help = "Elements of a vector.", commands = { "tune", "run" } },
  },
  read = function(context)
    local length = context.request.args.length
    return length and { n = { length } }
  end,
}
