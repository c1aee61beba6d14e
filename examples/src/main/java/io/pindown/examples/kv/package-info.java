/** A key-value service in two processes. Start with {@code KeyValueServer}. */
@NullMarked
package io.pindown.examples.kv;

import org.jspecify.annotations.NullMarked;
