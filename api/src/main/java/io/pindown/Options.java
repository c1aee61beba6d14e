package io.pindown;

import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.function.Consumer;

/**
 * Copying and equality for the classes of options. A subclass gives each field its default, and
 * assigns one only inside {@link #with}.
 */
abstract class Options<T extends Options<T>> implements Cloneable {
  /** Returns the value of every field. */
  abstract List<Object> values();

  /** Returns a changed copy. */
  @SuppressWarnings("unchecked")
  final T with(Consumer<T> change) {
    try {
      T copy = (T) clone();
      change.accept(copy);
      // Publishes the fields as safely as if they were final.
      VarHandle.releaseFence();
      return copy;
    } catch (CloneNotSupportedException e) {
      throw new AssertionError(e);
    }
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Options<?> that
        && getClass().isInstance(that)
        && values().equals(that.values());
  }

  @Override
  public int hashCode() {
    return values().hashCode();
  }
}
