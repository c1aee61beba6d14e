package io.pindown;

import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Copying, equality and printing for the immutable classes, such as those of options. Once it is
 * made, a subclass assigns a field only inside {@link #with}.
 */
abstract class Value<T extends Value<T>> implements Cloneable {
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
  private Map<String, Object> values() {
    Map<String, Object> values = new LinkedHashMap<>();
    for (Class<?> type = getClass(); type != Value.class; type = type.getSuperclass()) {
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
    return other instanceof Value<?> that
        && getClass().isInstance(that)
        && Arrays.deepEquals(values().values().toArray(), that.values().values().toArray());
  }

  @Override
  public int hashCode() {
    return Arrays.deepHashCode(values().values().toArray());
  }

  @Override
  public String toString() {
    return getClass().getSimpleName() + values().entrySet();
  }
}
