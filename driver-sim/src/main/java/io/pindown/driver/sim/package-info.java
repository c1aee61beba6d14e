/**
 * The simulator. A {@code SimDevice} joins an adapter ({@code Hardware}), which turns keys into bus
 * addresses, to a {@code Memory}, which holds the pages; its {@code Bus} lies between them. The
 * {@code Fabric} joins the connections of all devices in the process.
 *
 * <p>Locks are taken in this order: a device, the lock of atomic operations, one bus, the fabric's
 * lock. The core's lock on a queue comes before all of them, and a test's hook runs with none held.
 */
package io.pindown.driver.sim;
