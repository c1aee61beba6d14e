/**
 * The pool of registered buffers. It registers a few large <em>slabs</em> and cuts them into
 * <em>blocks</em>. A buffer is a handle on one block.
 *
 * <h2>How a buffer is found</h2>
 *
 * {@code SlabPool} tries these in turn:
 *
 * <ol>
 *   <li>The calling thread's {@code FreeList} for the buffer's size class. This is the fast path.
 *   <li>A gap between the blocks of a slab, in {@code SlabSpace}.
 *   <li>The same, after {@code BlockAllocator} has merged every free list back into the gaps.
 *   <li>A new slab. {@code Slabs} keeps to {@code maxBytes}, and maps and registers a slab of the
 *       size that {@code SlabSizes} prefers, halving it while a limit refuses it.
 *   <li>Waiting among the {@code Waiters} for a buffer to come back.
 * </ol>
 *
 * <h2>States</h2>
 *
 * A block is <em>in use</em> while a handle or a transfer refers to it. Then it is <em>listed</em>
 * on its free list, from where it is handed out again. It is <em>merged</em> into the gaps instead
 * if it is of no size class, a thread is waiting, or the pool is closed. The states of a slab are
 * those of {@code Slab.State}.
 *
 * <h2>Lock order</h2>
 *
 * <ol>
 *   <li>{@code Slabs.growthLock}, the only one held while a slab is registered. A registration that
 *       meets a limit asks every pool for its empty slabs, so that call must not take this lock.
 *   <li>{@code Slabs.releaseLock}, held while slabs are deregistered and unmapped.
 *   <li>Any lock of the data path, since deregistering fails transfers, which release their blocks.
 *   <li>The monitor of {@code BlockAllocator}, never held across a system call.
 *   <li>A free list's spin lock, the only one that allocating and closing take.
 * </ol>
 *
 * No other lock is taken under the monitors of {@code Waiters}, {@code Sweeper} and {@code
 * SlabMemory}.
 */
package io.pindown.core.internal.pool;
