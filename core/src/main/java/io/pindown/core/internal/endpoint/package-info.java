/**
 * Endpoints: a queue with one connection, which any thread may use and whose operations end in
 * {@code Transfer}s. The checks and holds are those of the {@code queue} package, and so is the
 * lock order.
 *
 * <p>Whoever comes first takes the finished operations from the engine: a thread in {@code await}
 * or {@code isDone}, or the progress thread. A transfer is <em>in flight</em>, then <em>ended</em>
 * under the engine's lock, and then <em>finished</em> outside it, once its regions are released.
 * Users see it as done only when it is finished, so whoever sees that also finds its slot and its
 * buffer free.
 *
 * <p>{@link io.pindown.core.internal.endpoint.DataPath} creates and closes the endpoints, queues
 * and listeners of a domain.
 */
package io.pindown.core.internal.endpoint;
