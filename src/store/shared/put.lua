-- Compare and set. Returns nil, or the stored row if it is later than the one that was changed.
-- A stored row that is older, or missing, was lost by the server: the caller's copy replaces it.
local record = KEYS[1]
local based_on, version, row, keep_ms, channel = unpack(ARGV)

if tonumber(redis.call('HGET', record, 'version') or 0) > tonumber(based_on) then
  return redis.call('HGET', record, 'row')
end
redis.call('HSET', record, 'version', version, 'row', row)
if keep_ms == '0' then
  redis.call('PERSIST', record)
else
  redis.call('PEXPIRE', record, keep_ms)
end
redis.call('PUBLISH', channel, row)
return false
