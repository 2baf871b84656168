local fpga = require("tests.support.fpga")
local tables = require("support.tables")
local host_program = require("search.backends.fpga.host_program")

local function load(name, dialect, fixed, more)
  local own, target = require("search.benchmarks." .. name .. ".fpga"), fpga.target(dialect, more)
  return own, fpga.config(own, target, fixed), target
end

local function source_of(name, dialect, fixed, more)
  local own, config, target = load(name, dialect, fixed, more)
  return own.source(config, target)
end

local function rate_of(name, dialect, fixed, mhz)
  local own, config, target = load(name, dialect, fixed)
  return own.model.rate(config, target, mhz)
end

for _, name in ipairs({ "stream", "randomaccess", "fft", "gemm" }) do
  describe("the FPGA design of " .. name, function()
    it("has one body in all dialects", function()
      local bodies = tables.map(fpga.DIALECTS, function(dialect)
        local body = source_of(name, dialect, {}):match("#define INLINE.*")
        return (body:gsub("_0%(", "("))
      end)
      assert.equal(1, #tables.distinct(bodies))
    end)

    it("is replicated in Intel's source, and not in Xilinx's", function()
      local _, copies = source_of(name, "intel", { replications = 3 }):gsub("\nKERNEL void", "")
      assert.equal(3, copies)
      assert.equal(source_of(name, "xilinx", {}), source_of(name, "xilinx", { replications = 3 }))
    end)

    it("counts only where it is asked to", function()
      assert.not_matches("COUNT", source_of(name, "intel", {}))
      assert.matches("COUNT", source_of(name, "intel", {}, { counting = true }))
    end)

    it("keeps its source when it is made small", function()
      local own, config, target = load(name, "intel", { replications = 2 })
      assert.equal(own.source(config, target), own.source(own.small(config, target), target))
    end)

    it("names its kernel anew whenever the source changes", function()
      local own, config, target = load(name, "xilinx", {})
      for _, parameter in ipairs(own.parameters(target)) do
        local value = parameter[2][2] or parameter.also and parameter.also[1]
        local other = tables.merge(config, { [parameter[1]] = value })
        assert.equal(
          own.source(config, target) == own.source(other, target),
          own.kernels(config, target)[1].name == own.kernels(other, target)[1].name,
          parameter[1]
        )
      end
    end)

    it("labels its workload with the departures", function()
      local own, config, target = load(name, "intel", {})
      assert.is_true(#own.departures > 0)
      local variant = { design = own, target = target, config = config }
      assert.same(own.departures, host_program.workload(variant).remarks)
    end)
  end)
end

describe("an Intel board with HBM", function()
  it("gets each argument's channel in the source", function()
    local board = fpga.target("xilinx").board
    local source = source_of(
      "fft",
      "intel",
      { replications = 2, bank_type = "hbm" },
      { board = board }
    )
    assert.matches('_1%(%s+[^\n]*"HBM2"[^\n]* in,%s+[^\n]*"HBM3"[^\n]* out,', source)
  end)
end)

describe("the models of FPGA designs", function()
  it("give a word a cycle at a low clock, and the banks' rate at a high one", function()
    local slow = rate_of("stream", "intel", { replications = 2, block_size = 32768 }, 100)
    local fast = rate_of("stream", "intel", { replications = 2, block_size = 32768 }, 1000)
    assert.same({ "clock", "memory" }, { slow.limit, fast.limit })
    assert.near(2 * 64 * 0.1, slow.value, 0.1)
    assert.near(2 * 0.89 * 19.2, fast.value, 0.1)
  end)

  it("gain nothing from a word that is wider than a port", function()
    local function at(width)
      return rate_of("fft", "intel", { width = width }, 100).value
    end
    assert.near(2, at(8) / at(4), 0.01)
    assert.near(1, at(16) / at(8), 0.01)
  end)

  it("gain nothing from replicas that share a full bank", function()
    local function at(replications)
      return rate_of("fft", "intel", { replications = replications }, 400).value
    end
    assert.near(at(2), at(4), 0.01)
    assert.is_true(at(3) < at(2))
  end)

  it("keep GEMM under its multipliers' peak, and charge it for padding", function()
    local fixed = { replications = 1, block_size = 512, register_block = 8 }
    local whole = rate_of("gemm", "intel", tables.merge(fixed, { n = 4096 }), 250).value
    local padded = rate_of("gemm", "intel", tables.merge(fixed, { n = 4097 }), 250).value
    assert.is_true(whole < 256 and whole > 0.9 * 256)
    assert.near((8 / 9) ^ 3, padded / whole, 0.01)
  end)
end)
