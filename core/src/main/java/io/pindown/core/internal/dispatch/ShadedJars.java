package io.pindown.core.internal.dispatch;

import io.pindown.spi.Driver;
import java.security.CodeSource;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Recognizes a jar into which Pindown's jars were merged without merging their service files. Every
 * driver's file has the same name, so all but one are lost, and with them their drivers.
 */
final class ShadedJars {
  private ShadedJars() {}

  /** Returns sentences to end a "not found" message with, or nothing if this is not the cause. */
  static String advice(Set<Class<?>> foundDrivers) {
    CodeSource core = sourceOf(ShadedJars.class);
    if (core == null || !core.equals(sourceOf(Driver.class))) {
      return "";
    }
    // A merged service file would name every driver, and an unmerged one names at most one.
    if (foundDrivers.stream().filter(each -> core.equals(sourceOf(each))).count() > 1) {
      return "";
    }
    return " Pindown runs from one merged (shaded) jar, whose META-INF/services/"
        + Driver.class.getName()
        + " names at most one driver. If more were packed, merge the service files: with"
        + " ServicesResourceTransformer in Maven's shade plugin, or mergeServiceFiles() in Gradle's.";
  }

  private static @Nullable CodeSource sourceOf(Class<?> type) {
    return type.getProtectionDomain().getCodeSource();
  }
}
