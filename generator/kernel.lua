-- What a kernel's template and compiler need to know about a configuration.
local isa = require("generator.isa")
local tables = require("support.tables")

local kernel = {}

--- The configuration, and what follows from its `isa` and `type`.
---@param config Config
---@return table<string, any>
function kernel.values(config)
  -- One source serves every size and compiler.
  local shown = tables.without(config, { "n", "compiler", "optimize" })
  return tables.merge(config, {
    lanes = config.type and isa.lanes(config.isa, config.type),
    element_bytes = isa.element_bytes[config.type],
    description = tables.describe(shown),
  })
end

--- Multiplies and adds are fused, but nothing is reordered: results keep IEEE semantics.
---@param config Config
---@return string[]
function kernel.flags(config)
  local level = "-O" .. (config.optimize or 2)
  return tables.join({ "-std=gnu11", level, "-ffp-contract=fast" }, isa.sets[config.isa].flags)
end

return kernel
