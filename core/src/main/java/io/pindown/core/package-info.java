/** Builds a {@link io.pindown.Pindown} from chosen drivers and settings. */
package io.pindown.core;
