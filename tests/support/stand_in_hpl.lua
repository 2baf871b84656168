-- A program that reads HPL.dat and prints as netlib's HPL does, but solves nothing. Its argument is
-- Lua that runs before each test with the test as `t`, and may change it, hang or exit.
if os.getenv("OMPI_COMM_WORLD_RANK") ~= "0" then
  return
end

local lines = {}
for line in io.lines("HPL.dat") do
  lines[#lines + 1] = line
end

local function values(count_line, line)
  local list, words = {}, lines[line or count_line + 1]:gmatch("%S+")
  for index = 1, tonumber(lines[count_line]:match("%d+")) do
    list[index] = tonumber((words()))
  end
  return list
end

-- Outermost first.
local LOOPS = {
  { "p", values(10) },
  { "n", values(5) },
  { "nb", values(7) },
  { "depth", values(24) },
  { "bcast", values(22) },
  { "rfact", values(20) },
  { "pfact", values(14) },
  { "nbmin", values(16) },
  { "ndiv", values(18) },
}

local function run(chosen)
  local t = { rate = 1, verdict = "PASSED", threads = tonumber(os.getenv("OMP_NUM_THREADS")) }
  t.pmap, t.l1 = tonumber(lines[9]:match("%d+")), tonumber(lines[28]:match("%d+"))
  for level, loop in ipairs(LOOPS) do
    t[loop[1]] = loop[2][chosen[level]]
  end
  t.q = values(10, 12)[chosen[1]]
  assert(load("local t = ...; " .. arg[1]))(t)
  local letters = { [0] = "L", "C", "R" }
  local variant = table.concat({
    t.pmap == 1 and "WC" or "WR",
    t.depth,
    t.mark or t.bcast > 5 and 1 or t.bcast,
    letters[t.rfact] .. t.ndiv,
    letters[t.pfact] .. t.nbmin,
  })
  print("T/V                N    NB     P     Q               Time                 Gflops")
  print(("%s %d %d %d %d 0.10 %.4e"):format(variant, t.n, t.nb, t.p, t.q, t.rate))
  print("||Ax-b||_oo/(eps*(||A||_oo*||x||_oo+||b||_oo)*N)=   3.1e-03 ...... " .. t.verdict)
  io.stdout:flush()
end

local function nest(chosen, level)
  if not LOOPS[level] then
    return run(chosen)
  end
  for index in ipairs(LOOPS[level][2]) do
    chosen[level] = index
    nest(chosen, level + 1)
  end
end

nest({}, 1)
