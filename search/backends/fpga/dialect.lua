-- Renders an FPGA design's template in one of its dialects.
--
-- A template includes fpga/dialect.cl.in, whose macros are these:
--   KERNEL            a single work-item kernel
--   INLINE            a function, which becomes part of its caller's pipeline
--   UNROLL            a loop with a constant trip count becomes parallel hardware
--   PIPELINE          a loop starts an iteration in every cycle
--   SERIAL            an outer loop's iterations do not overlap, so its arrays exist once
--   FLATTEN           a loop and those nested in it are one pipeline
--   INDEPENDENT       no iteration waits for an earlier one's stores (Intel only)
--   DISTANCE(a, n)    what an iteration stores in the array is read n or more iterations later
--   REGISTERS         after an array: it is kept in registers
--   BANKED(d)         after an array: each index of dimension d, from 1, has a memory of its own
--   COUNTERS          after the last parameter of a kernel, and of a function that counts
--   COUNT(m);         alone on a line: one pipelined iteration, with m multiply-adds
-- The last two are taken out of the source, unless the target is `counting`.
local tables = require("support.tables")
local template = require("generator.template")

local fpga_dialect = {}

--- One definition of a kernel in the source.
---@class KernelCopy
---@field name string
---@field index integer from 0
---@field global fun(argument: string): string qualifies a memory argument

--- Intel replicates in the source; the others define a kernel once.
---@param kernel FpgaKernel
---@param config Config
---@param target FpgaTarget
---@return KernelCopy[]
local function copies_of(kernel, config, target)
  local is_intel = target.dialect == "intel"
  return tables.map(tables.range(1, is_intel and kernel.copies or 1), function(copy)
    return {
      name = is_intel and ("%s_%d"):format(kernel.name, copy - 1) or kernel.name,
      index = copy - 1,
      global = function(argument)
        local bank = kernel.banks(copy)[assert(tables.index(kernel.arguments, argument), argument)]
        local in_hbm = ('__global __attribute__((buffer_location("HBM%d")))'):format(bank)
        return is_intel and config.bank_type == "hbm" and in_hbm or "__global"
      end,
    }
  end)
end

--- Of the parameters that the source depends on, so that others share its builds.
---@param config Config
---@param target FpgaTarget
---@return string
local function description(config, target)
  local shown = tables.merge(config, { dialect = target.dialect })
  shown.n, shown.batch, shown.fmax = nil, nil, nil
  if target.dialect ~= "intel" then
    shown.replications, shown.bank_type = nil, nil
  end
  return tables.describe(shown)
end

--- Besides the configuration and `more`, the template gets `dialect`, `counting`, and
--- `copies(role)`, the KernelCopy list of one of the kernels.
---@param name string relative to templates/
---@param kernels FpgaKernel[]
---@param config Config
---@param target FpgaTarget
---@param more? table<string, any>
---@return string
function fpga_dialect.render(name, kernels, config, target, more)
  local source = template.render(
    name,
    tables.merge(config, {
      dialect = target.dialect,
      counting = target.counting or false,
      description = description(config, target),
      copies = function(role)
        local kernel = kernels[assert(tables.index(tables.field(kernels, "role"), role), role)]
        return copies_of(kernel, config, target)
      end,
    }, more or {})
  )
  return target.counting and source or (source:gsub(" COUNTERS%)", ")"):gsub("\n *COUNT%b();", ""))
end

return fpga_dialect
