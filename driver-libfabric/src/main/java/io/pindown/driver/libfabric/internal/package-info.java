/**
 * Pindown's operations, carried by libfabric's messages.
 *
 * <h2>Why not libfabric's own reads and writes</h2>
 *
 * <p>With them a target cannot tell that a transfer is under way, and closing a key does not stop
 * one. On tcp, moreover, a refused key looks like a dead peer, there are no atomics, and a
 * read-only page kills the process. So a request is a message here, and the target checks it
 * against a {@code KeyTable} of its own. It then always knows which connection is touching which
 * region. {@code Wire} describes the messages.
 *
 * <h2>The parts</h2>
 *
 * <p>A {@code FabricQueue} has one completion queue and a {@code Transport}, which gives each
 * {@code FabricConnection} an endpoint of its own: closing an endpoint is the only way to make a
 * provider let go of a buffer. A connection's {@code Requester} sends our work, its {@code
 * Responder} serves the peer's, and its {@code Link} carries the messages of both.
 *
 * <h2>Locks</h2>
 *
 * <p>A queue's lock guards all that the queue and its connections own. The core's calls on a queue
 * hardly ever overlap, so the lock is contended only by {@code connect}, and by a deregistration
 * that finds its region in use. No thread holds two of them. The key table's lock guards only
 * changes to the table, and nothing is called under it.
 */
package io.pindown.driver.libfabric.internal;
