local cli = require("tests.support.cli")
local hpcc = require("tests.support.hpcc")
local opencl = require("tests.support.opencl")
local tables = require("support.tables")
local tuning = require("tests.support.tuning")

local RUN = tuning.words("run fma --backend opencl")

local function assert_refused(outcome, words)
  assert.equal(2, outcome.code, outcome.stderr)
  assert.matches(words, outcome.stderr, 1, true)
  assert.not_matches("traceback", outcome.stderr)
end

describe("OpenCL devices", function()
  if opencl.missing() then
    return pending(opencl.missing())
  end

  it("are listed with the limits that their driver gives", function()
    if opencl.missing("oclgrind") then
      return pending(opencl.missing("oclgrind"))
    end
    local limits = "--compute-units 3 --max-wgsize 48 --local-mem-size 4096 --global-mem-size 99000"
    local prefix = tuning.words("oclgrind " .. limits)
    local device = cli.json({ "machine" }, { prefix = prefix }).devices[1]
    assert.same({ 0, "Oclgrind", 3 }, { device.index, device.platform, device.compute_units })
    assert.same({ 48, 48, 48 }, device.max_group_sides)
    assert.same({ 4096, 99000 }, { device.local_memory_bytes, device.memory_bytes })
    assert.same({ "double", "float" }, device.types)
    assert.matches("work%-groups up to 48", cli.run({ "machine" }, { prefix = prefix }).stdout)

    local emit = tuning.words("emit gemm --backend opencl --set group_m=16 --set group_n=4")
    assert_refused(cli.run(emit, { prefix = prefix }), "a work-group fits the device")
    emit = tuning.words("emit gemm --backend opencl --set local_memory=1 --set unroll=64")
    emit = tables.join(emit, { "--set", "mr=8" })
    assert_refused(cli.run(emit, { prefix = prefix }), "fit the local memory")
  end)

  it("give a CPU's driver only the CPUs of the process", function()
    if not hpcc.device().platform:find("Portable") then
      return pending("this machine's first device is not PoCL's")
    end
    local prefix = { "taskset", "-c", tostring(hpcc.machine.cpus[1]) }
    assert.equal(1, cli.json({ "machine" }, { prefix = prefix }).devices[1].compute_units)
  end)

  it("are alike where only the slot in an Intel card's name differs", function()
    local runtime = opencl.vendor_runtime()
    local env = { LD_PRELOAD = runtime, SLOTS = "1", POCL_DEVICES = "pthread pthread" }
    env.OCL_ICD_VENDORS = "pocl.icd"
    local listed = cli.json({ "machine" }, { env = env }).devices
    assert.not_equal(listed[1].name, listed[2].name)
    assert.same({ 2, 2 }, tables.field(listed, "alike"))
  end)

  it("are named when --device or the type is wrong", function()
    local name = hpcc.device().name
    for _, word in ipairs({ "999", "gpu", "0.5", "" }) do
      assert_refused(cli.run(tables.join(RUN, { "--device", word })), name)
    end
    assert_refused(cli.run(tables.join(RUN, { "--set", "type=quad" })), "float")
  end)

  it("may be absent: OpenCL is refused, and C goes on working", function()
    local options = { env = opencl.env_with_driver() }
    assert_refused(cli.run(RUN, options), "no OpenCL device found")
    local machine = cli.json({ "machine" }, options)
    assert.same({}, machine.devices)
    assert.matches("no OpenCL device found", machine.devices_note)
    assert.equal(0, cli.run({ "emit", "fma", "--out", cli.scratch() }, options).code)
  end)

  it("may have a driver that crashes", function()
    local source = "void abort(void); __attribute__((constructor)) void start(void) { abort(); }"
    local options = { env = opencl.env_with_driver(source) }
    assert_refused(cli.run(RUN, options), "an OpenCL driver crashed")
    assert.matches("an OpenCL driver crashed", cli.json({ "machine" }, options).devices_note)
  end)

  it("may have a driver that hangs #heavy", function()
    local source = "int pause(void); __attribute__((constructor)) void start(void) { pause(); }"
    local options = { env = opencl.env_with_driver(source) }
    assert_refused(cli.run(RUN, options), "did not answer within 30 s")
  end)

  it("may be missing from the build", function()
    local program = cli.copy_of_program()
    local outcome = cli.exec({ program, "emit", "fma", "--backend", "opencl" })
    assert_refused(outcome, "built without OpenCL")
  end)
end)
