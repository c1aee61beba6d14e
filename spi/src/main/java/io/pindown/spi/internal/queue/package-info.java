/**
 * The part of the data path that is the same for every driver and knows nothing of regions: queue
 * depths, splitting, order, heartbeats, the breaking of connections, and progress when nobody
 * polls. The core builds {@code Endpoint} and {@code WorkQueue} on it. It lies below the core
 * because a driver's {@code DriverEndpoint} is built on it too.
 *
 * <p>An {@link io.pindown.spi.internal.queue.Operation} is <em>submitted</em> by its owner,
 * <em>posted</em> to the driver in one or more pieces as there is room, <em>done</em> when every
 * piece is reported or the connection has ended, and then <em>taken</em> by the owner, which frees
 * its slot.
 *
 * <p>A {@link io.pindown.spi.internal.queue.ManagedConnection} is new, connecting, connected, and
 * at last ended. To end one is always to close the driver's connection first and to fail its work
 * second, so the buffer of failed work is free even if the device has crashed.
 *
 * <p>Each {@link io.pindown.spi.internal.queue.QueueEngine} has one lock, which guards it and all
 * that it owns. The driver is called under that lock, except to connect. User code, deregistration
 * and another queue's lock never run or are taken under it. The progress thread only tries the
 * lock, so one busy queue holds up no other.
 *
 * <p>The hot path allocates nothing, and it avoids storing references, since the collector's write
 * barrier costs as much as a lock.
 */
package io.pindown.spi.internal.queue;
