/** A block store on the messaging module: get, put and eviction in batches, for tenants. */
@NullMarked
package io.pindown.examples.store;

import org.jspecify.annotations.NullMarked;
