package io.pindown;

import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Copying, equality and printing for the classes of options. A subclass gives each field its
 * default, and assigns one only inside {@link #with}.
 */
abstract class Options<T extends Options<T>> implements Cloneable {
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

  /** Returns every field by its name, so that a new one cannot be forgotten. */
  final Map<String, Object> values() {
    Map<String, Object> values = new LinkedHashMap<>();
    for (Class<?> type = getClass(); type != Options.class; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (!Modifier.isStatic(field.getModifiers())) {
          values.put(field.getName(), valueOf(field));
        }
      }
    }
    return values;
  }

  private Object valueOf(Field field) {
    try {
      field.setAccessible(true);
      return field.get(this);
    } catch (IllegalAccessException e) {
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

  @Override
  public String toString() {
    return getClass().getSimpleName() + values().entrySet();
  }
}
