-- Runs FPGA designs on the first OpenCL device. The driver's compiler takes most of the time, and
-- half as long again under the sanitizer. So a source's first run is by the plain host program, and
-- its later ones by the sanitized one.
local Space = require("search.engine.space")
local boards = require("search.backends.fpga.boards")
local build = require("tests.support.host")
local designs = require("search.backends.fpga.design")
local files = require("support.files")
local host = require("host")
local hpcc = require("tests.support.hpcc")
local new_session = require("tests.support.sessions")
local tables = require("support.tables")
local trial = require("search.engine.trial")
local host_program = require("search.backends.fpga.host_program")
local workloads = require("search.engine.workload")

local fpga = {}

fpga.DIALECTS = { "intel", "xilinx", "opencl" }

local BOARDS = { intel = "520n", xilinx = "u280", opencl = "520n" }

local SANITIZER = {
  "detect_leaks=0", -- MPI and the OpenCL drivers keep memory to the end
  "verify_asan_link_order=0", -- a run may preload a library
  "malloc_context_size=0", -- this and the next save a third of the driver's time
  "quarantine_size_mb=1",
}

local tools, is_built = {}, {}

--- `more` may have nodes, counting and board.
function fpga.target(dialect, more)
  local target = { dialect = dialect, board = boards.load(BOARDS[dialect]), nodes = 1 }
  return tables.merge(target, more or {})
end

--- The design's defaults with the `fixed` values, which must be ones that --set takes.
function fpga.config(design, target, fixed)
  return designs.config(design, target, Space.pins_of(fixed))
end

--- A session as far as host_program.run needs one. `edit` changes the sources that it stores.
function fpga.session(edit)
  local session = new_session({}, { machine = hpcc.machine, tools = tools })
  function session.runner.cache.store(_, source)
    local path = session.runner.scratch .. "/kernel.cl"
    files.write(path, edit and edit(source) or source)
    return path
  end
  return session
end

local function prepare(run)
  local design = tables.merge(run.design, {
    workload = function(config, target)
      return tables.merge(run.design.workload(config, target), { samples = 1 })
    end,
  })
  local options = { device = assert(hpcc.device()), bitstream = run.bitstream }
  local session = fpga.session(run.edit)
  local command, workload =
    host_program.prepare(session, tables.merge(run, { design = design }), options)
  local source = files.read(session.runner.scratch .. "/kernel.cl") or ""
  local is_sanitized = run.bitstream or is_built[source]
  is_built[source] = true
  command.argv = tables.map(command.argv, function(word)
    local is_program = files.basename(word) == workload.program
    return is_program and is_sanitized and build .. "/tests/" .. workload.program or word
  end)
  -- Copies of a body, which other runs have put through the optimizer.
  local is_replicated = run.target.dialect == "intel" and run.config.replications > 1
  command.env = tables.merge(command.env, {
    ASAN_OPTIONS = table.concat(SANITIZER, ":"),
    POCL_CACHE_DIR = hpcc.pocl_cache,
    POCL_EXTRA_BUILD_FLAGS = is_replicated and "-cl-opt-disable" or nil,
    OMPI_MCA_mpi_yield_when_idle = "1",
    OMPI_MCA_odls_base_sigkill_timeout = "0", -- or a failed job takes two seconds to end
  }, run.env or {})
  command.timeout = 120
  return command, workload
end

--- Makes runs, two at a time, of one sample each. A run has design, config and target, and perhaps
--- edit (see hpcc.replacing), bitstream and env. Returns their Measurements, each with `stderr`.
function fpga.run_all(runs)
  local commands, loads, measurements = {}, {}, {}
  for index, run in ipairs(runs) do
    commands[index], loads[index] = prepare(run)
  end
  for index, outcome in ipairs(host.run(commands, 2)) do
    measurements[index] = trial.failure_of(outcome, commands[index].timeout, workloads.STATUSES)
      or workloads.read(outcome.stdout, loads[index])
    measurements[index].stderr = outcome.stderr
  end
  return measurements
end

--- The same, and all of them must verify. A counting build's FpgaWork is in `details.facts`.
function fpga.assert_pass(runs)
  local measurements = fpga.run_all(runs)
  for index, measurement in ipairs(measurements) do
    local run = runs[index]
    local label = table.concat({ run.design.name, run.target.dialect, Space.key(run.config) }, " ")
    assert(
      measurement.status == "ok",
      ("%s: %s\n%s"):format(label, measurement.status, measurement.log)
    )
  end
  return measurements
end

return fpga
