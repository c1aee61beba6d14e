/**
 * The registration cache: it keeps registrations after their regions are closed, to use them again.
 *
 * <h2>A hit</h2>
 *
 * <p>{@code Cache.acquire} asks the {@code PageTable} for the {@code Slot} that last served the
 * address, checks the slot's range, rights and arena, and takes a hold, in the slot's count or in
 * one of the {@code HoldCells}. The caller gets a {@code CachedRegion}, whose close takes the hold
 * away. If the page table has no answer or a wrong one, {@code EntryIndex} searches an {@code
 * IntervalTree}, and {@code PageHints} corrects the page table. The first way takes no lock. The
 * second takes one only to add a leaf to the page table, or to hold a pool's buffer.
 *
 * <h2>A miss and an eviction</h2>
 *
 * <p>{@code Loader} registers the range, and has {@code EntryIndex} add an {@code Entry}. If the
 * cache is at its bounds, the index first evicts idle entries that have had no recent hit. A limit
 * of the domain, device or process evicts through {@code Cache.reclaim}, and {@code MappingBudget}
 * does before {@code vm.max_map_count} comes near.
 *
 * <h2>An entry's states</h2>
 *
 * <pre>{@code
 * CACHED (stays while idle) ---+
 *                              +--> DROPPED (serves nobody new) --> REMOVED (out of the index)
 * WHILE_HELD ------------------+
 * }</pre>
 *
 * <p>The thread that drops an entry revokes it if it is idle, and only then removes it, so that an
 * invalidation or a close on another thread finds it and waits. Otherwise its last holder revokes
 * it. An entry whose arena or domain revokes it is removed at once.
 *
 * <h2>Locks and failures</h2>
 *
 * <p>The monitor of the {@code EntryIndex} guards every change to a cache. It is never held while a
 * driver works or a pool is called, and only the monitor of the page table is taken under it. Each
 * change allocates what it needs first, so that an {@link java.lang.OutOfMemoryError} cannot leave
 * it half made.
 */
package io.pindown.core.internal.cache;
