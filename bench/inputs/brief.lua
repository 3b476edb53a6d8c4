-- A short run through much of the compiler, the virtual machine and the libraries.
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

local words, seed = {}, 7
for i = 1, 90 do
  seed = (seed * 1103515245 + 12345) % 2147483648
  words[i] = string.format("%x:%5.2f", seed, i / 3)
end
table.sort(words, function(a, b) return a > b end)

local counts = setmetatable({}, { __index = function() return 0 end, __concat = function() return "joined" end })
for _, word in ipairs(words) do
  local head = word:match("^%x%x"):upper()
  counts[head] = counts[head] + #word:gsub("%d", function(digit) return digit:rep(2) end)
end

local squares = coroutine.wrap(function(...)
  for i = 1, select("#", ...) do coroutine.yield(i * i) end
end)
do
  local guard <close> = setmetatable({}, { __close = function() seed = seed >> 3 | 1 end })
  repeat seed = seed // 2 until seed < 1000 or not guard
end
local copy = load(string.dump(function(n) while n > 3 do n = n - 2 if n == 9 then goto done end end ::done:: return n end))
collectgarbage("generational")
print(table.concat(words, ",", 2, 5), string.unpack("<i4z", string.pack("<i4z", 77, "abc")), utf8.char(228, 8364))
collectgarbage("incremental")
collectgarbage()
print(fib(9), copy(21), counts .. "x", squares(1, 2, 3), squares(), tonumber("0x1p4"), math.floor(2.5))
print(pcall(error, "caught"), pcall(function() return words.absent.field end))
