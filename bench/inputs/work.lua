-- About a second of sorting, string handling, closures and garbage collection.
local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end

local words, seed = {}, 7
for i = 1, 200000 do
  seed = (seed * 1103515245 + 12345) % 2147483648
  words[i] = string.format("%x:%5.2f", seed, i / 3)
end
table.sort(words)

local counts = setmetatable({}, { __index = function() return 0 end })
for _, word in ipairs(words) do
  local head = word:match("^%x%x"):upper()
  counts[head] = counts[head] + #word:gsub("%d", "")
end

local squares = coroutine.wrap(function()
  for i = 1, 10 do coroutine.yield(i * i) end
end)
print(fib(32), counts["1A"], squares(), squares(), pcall(error, "caught"))
