/**
 * The device {@code fabric:tcp}. Each connection is one socket. The package {@code setup} connects
 * it, {@code mpa} cuts its bytes into frames, and {@code rdmap} carries out the operations.
 *
 * <p>The driver has no lock. The core's calls on a queue never overlap, and only they touch sockets
 * and users' memory. Other threads only leave a note for the next poll, and wake the queue.
 */
package io.pindown.driver.tcp.internal;
