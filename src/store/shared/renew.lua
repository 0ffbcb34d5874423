-- Renews one replica's lease. Returns the time, when something was last lost, every replica's
-- id, lease and note, and whether this lease had run out. Times are this server's, in milliseconds.
local meta, leases, notes = unpack(KEYS)
local replica, lease_ends, note, is_joining, has_loss, patience_ms, format, predecessor = unpack(ARGV)
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)

-- A replica whose lease ran out has forwarded calls without recording them.
local ran_out = tonumber(redis.call('ZSCORE', leases, replica) or 0) <= now
local lost = has_loss == '1' or (ran_out and is_joining == '0')
redis.call('ZADD', leases, lease_ends, replica)
redis.call('HSET', notes, replica, note)

for _, silent in ipairs(redis.call('ZRANGEBYSCORE', leases, '-inf', now)) do
  local ended = tonumber(redis.call('ZSCORE', leases, silent))
  if silent == predecessor or ended <= now - patience_ms then
    redis.call('ZREM', leases, silent)
    redis.call('HDEL', notes, silent)
    lost = true
  end
end

-- A server at its memory limit may drop records. Not every user is allowed to ask.
local stats = redis.pcall('INFO', 'stats')
local evicted = type(stats) == 'string' and stats:match('evicted_keys:(%d+)')
if evicted and evicted ~= (redis.call('HGET', meta, 'evicted') or '0') then
  redis.call('HSET', meta, 'evicted', evicted)
  lost = true
end

redis.call('HSETNX', meta, 'format', format)
if lost then
  redis.call('HSET', meta, 'lost_at', string.format('%d', now))
end

local replicas = {}
for _, id in ipairs(redis.call('ZRANGE', leases, 0, -1)) do
  local ends = tonumber(redis.call('ZSCORE', leases, id))
  table.insert(replicas, { id, ends, redis.call('HGET', notes, id) or '' })
end
return { now, tonumber(redis.call('HGET', meta, 'lost_at') or 0), replicas, ran_out and 1 or 0 }
