/**
 * Registrations, and the handles on them that users hold.
 *
 * <p>A {@link io.pindown.core.internal.region.Registration} is one pair of keys on the device. An
 * {@link io.pindown.core.internal.region.AbstractRegion} is a handle on some of its bytes; the
 * cache and the pool have their own kinds. {@link io.pindown.core.internal.region.Registrar} makes
 * registrations, and at a limit has idle ones revoked through {@link
 * io.pindown.core.internal.region.Reclaimers}.
 *
 * <h2>States of a registration</h2>
 *
 * <pre>
 * LIVE --revoke--&gt; DYING --driver deregisters--&gt; DEREGISTERED --the rest is released--&gt; GONE
 *                    |                                 ^
 *                    +--driver fails--&gt; REFUSED -------+  tried again when its arena or domain
 *                                          |           |  closes, or the device is lost
 *                        domain closes     +-&gt; ORPHANED
 * </pre>
 *
 * <p>Only a live registration gives out keys, and its memory must not be freed before it is
 * deregistered. Revocation is started by the owner, by {@code ArenaWatch} before an arena frees the
 * memory, by the domain's close or by the loss of the device. One that fails is listed in {@code
 * FailedRevocations}, and each of its steps may be repeated.
 *
 * <h2>Lock order</h2>
 *
 * <p>Device, domain, a buffer's views, a registration's monitor, the lock of its keys, the fork
 * guard. The registration's monitor is held while the driver deregisters. Caches, pools and queues
 * are called with none of this package's locks held, and no lock is held while the driver
 * registers.
 */
package io.pindown.core.internal.region;
