local hpl_memory = require("search.benchmarks.hpl.memory")

--- Deals the blocks one by one.
local function share(n, nb, parts, part)
  local size = 0
  for first = part * nb, n - 1, parts * nb do
    size = size + math.min(nb, n - first)
  end
  return size
end

local function rank_doubles(test, row, column)
  local mp, nq = share(test.n, test.nb, test.p, row), share(test.n, test.nb, test.q, column)
  local ld = math.max(mp, 1)
  while ld % test.align ~= 0 or math.log(ld, 2) % 1 == 0 do
    ld = ld + 1
  end
  local panel = test.nb * (test.nb + (test.q > 1 and mp or 0) + (test.p > 1 and nq or 0) + 1) + 1
  return (ld + 1) * (nq + 1) + (test.q > 1 and test.depth + 1 or 1) * panel
end

local function random_test()
  local nb, p, q = math.random(70), math.random(5), math.random(5)
  local n, depth, align = math.random(3 * nb, 900), math.random(0, 2), math.random(16)
  return { n = n, nb = nb, p = p, q = q, depth = depth, align = align }
end

describe("HPL's memory", function()
  it("is the sum of what each rank allocates", function()
    math.randomseed(1)
    for _ = 1, 300 do
      local test, doubles = random_test(), 0
      for rank = 0, test.p * test.q - 1 do
        doubles = doubles + rank_doubles(test, rank // test.q, rank % test.q)
      end
      assert.equal(8 * doubles, hpl_memory.netlib(test))
    end
  end)

  it("does not overflow at the largest N", function()
    local bytes = hpl_memory.netlib({ n = (1 << 31) - 1, nb = 256, p = 2, q = 2, depth = 1 })
    assert.near(1, bytes / 2 ^ 65, 1e-3)
  end)

  it("counts the built-in solver's matrix alone beyond the largest N", function()
    assert.equal(8e22, hpl_memory.builtin({ n = 100000000000, nb = 256, p = 2, q = 2, depth = 1 }))
    local bytes = hpl_memory.builtin({ n = (1 << 31) - 1, nb = 256, p = 2, q = 2, depth = 1 })
    assert.near(1, bytes / 2 ^ 65, 1e-3)
  end)

  it("never falls for the built-in solver as N grows", function()
    math.randomseed(3)
    for _ = 1, 100 do
      local test, before = random_test(), 0
      for n = 0, 400 do
        test.n = n
        assert(hpl_memory.builtin(test) >= before, n)
        before = hpl_memory.builtin(test)
      end
    end
  end)

  it("has a largest N that fits while the next does not", function()
    math.randomseed(2)
    for _ = 1, 200 do
      local test, bytes = random_test(), math.random(1 << 20, 1 << math.random(21, 50))
      test.n = hpl_memory.largest_n(bytes, test, hpl_memory.netlib)
      assert.is_true(hpl_memory.netlib(test) <= bytes)
      test.n = test.n + 1
      assert.is_true(hpl_memory.netlib(test) > bytes)
    end
  end)

  it("takes any formula, leaves the test alone, and gives 0 when nothing fits", function()
    local function square(test)
      return 8 * test.n * test.n
    end
    local test = { n = 5 }
    assert.equal(1000, hpl_memory.largest_n(8000000, test, square))
    assert.equal(0, hpl_memory.largest_n(7, test, square))
    assert.same({ n = 5 }, test)
  end)
end)
