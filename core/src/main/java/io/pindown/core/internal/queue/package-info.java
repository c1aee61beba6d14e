/**
 * Work queues, and what endpoints share with them: the checks of an operation, and the holds that
 * keep its regions registered until it is done. Everything that knows nothing of regions is below,
 * in {@code io.pindown.core.internal.queue}.
 *
 * <p>The engine's lock guards all state here. A region is held under that lock, so a pool's or a
 * handle's own lock comes after it. A region is released only outside it, because a release can
 * deregister. User code runs outside it too, so an arena can be closed on another thread while a
 * handler blocks.
 *
 * <p>When an arena closes, each registration tells the queues that have used it. A queue with
 * unfinished work on it destroys that work's connections before the registration goes. Posting
 * notes the work and then checks that the registration is live; revoking marks it dead and then
 * looks for work. One of the two sees the other.
 */
package io.pindown.core.internal.queue;
