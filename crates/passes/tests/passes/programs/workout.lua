-- Touches each part of the interpreter: parser, tables, strings, closures, coroutines, errors, collector.
local seed = 42
local function random(n) seed = (seed * 1103515245 + 12345) % 2147483648; return seed % n + 1 end

local numbers = {}
for i = 1, 5000 do numbers[i] = random(100000) / 8 end
table.sort(numbers, function(a, b) return a > b end)
print(numbers[1], numbers[2500], #table.concat(numbers, ",", 1, 300), table.unpack(numbers, 4998))

local text = ("the quick brown fox %d jumps over %5.2f lazy dogs; "):format(7, math.pi):rep(40)
local counts, words = {}, {}
for word in text:gmatch("%a+") do counts[word] = (counts[word] or 0) + 1 end
for word, count in pairs(counts) do words[#words + 1] = word:upper():reverse() .. count end
table.sort(words)
print(table.concat(words, " "), text:gsub("(%w+) (%w+)", "%2 %1"):sub(1, 60), text:find("f.x", 30))
print(string.unpack("<i3dz", string.pack("<i3dz", -5, 0.1, "end")))
print(utf8.len("größer"), utf8.char(955, 8364), ("%q"):format(1 / 3), 7 // 2, -7 % 3, 1 << 62, ~5)

local function permutations(list, n)
  if n <= 1 then return coroutine.yield(table.concat(list)) end
  for i = 1, n do
    list[n], list[i] = list[i], list[n]
    permutations(list, n - 1)
    list[n], list[i] = list[i], list[n]
  end
end
local last, total = nil, 0
for each in coroutine.wrap(function() permutations({ 1, 2, 3, 4, 5, 6 }, 6) end) do
  last, total = each, total + tonumber(each)
end
print(last, total)

local Vector = {}
Vector.__index = Vector
Vector.__add = function(a, b) return setmetatable({ x = a.x + b.x }, Vector) end
Vector.__tostring = function(v) return "<" .. v.x .. ">" end
Vector.__close = function(v) print("closed", tostring(v)) end
print(pcall(function()
  local v <close> = setmetatable({ x = 1 }, Vector) + { x = 2.5 }
  error({ code = v.x } and "stopped", 0)
end))
print(pcall(string.rep), load("return +"))

local function tree(depth) return depth == 0 and {} or { tree(depth - 1), tree(depth - 1) } end
local function size(node) return node[1] and 1 + size(node[1]) + size(node[2]) or 1 end
for _, mode in ipairs({ "generational", "incremental" }) do
  collectgarbage(mode)
  local weak = setmetatable({ tree(3) }, { __mode = "v" })
  local nodes = size(tree(13))
  collectgarbage()
  print(mode, nodes, weak[1])
end

local compiled = load("local a, b = ... ; for i = 10, 1, -3 do a, b = b, a + b * i end goto out ::out:: return a, b")
print(load(string.dump(compiled), "copy", "b")(1, 2))
