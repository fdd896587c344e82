-- Panics, out-of-memory kills, segfaults and fatal errors, in time order.
--
-- There is a row for each record, so a kill that both the kernel and the monitor saw has two.
-- Operators quote a dead pod's klog lines over and over; those copies are left out.
WITH marked AS (
    SELECT *,
           CASE
               WHEN regexp_like(message, 'OOMKilled|[Oo]ut of memory: Kill|System OOM|runtime: out of memory')
                   THEN 'out of memory'
               WHEN format = 'go_panic'
                 OR regexp_like(message, 'Observed a panic|apiserver panic|http2?: panic serving|(^|\n)panic: ')
                   THEN 'panic'
               WHEN regexp_like(message, 'segfault at |SIGSEGV|dumped core') THEN 'segfault'
               WHEN level = 'fatal' THEN 'fatal'
           END AS kind
    FROM events
), counted AS (
    SELECT *, count(*) OVER (PARTITION BY run, source, ts, message) AS copies FROM marked WHERE kind IS NOT NULL
)
SELECT ts, kind, coalesce(pod, node, component) AS subject, message,
       namespace, container, ts_inferred, run, source, line
FROM counted
QUALIFY format <> 'klog' OR row_number() OVER (PARTITION BY run, ts, message ORDER BY copies, source, byte_offset) = 1
ORDER BY ts, run, source, byte_offset
