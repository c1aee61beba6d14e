package io.pindown.cli.internal.output;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonPrimitive;
import com.google.gson.JsonSerializer;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A JSON object that is written field by field, in order. */
@SuppressWarnings("serial")
public final class Json extends LinkedHashMap<String, @Nullable Object> {
  static final Gson GSON =
      new GsonBuilder()
          .setPrettyPrinting()
          .serializeNulls()
          .disableHtmlEscaping()
          .registerTypeHierarchyAdapter(
              Enum.class,
              (JsonSerializer<Enum<?>>) (constant, _, _) -> new JsonPrimitive(Words.of(constant)))
          .create();

  public Json with(String name, @Nullable Object value) {
    put(name, value);
    return this;
  }

  /** Adds an array, with an element for each item. */
  public <T> Json with(String name, Collection<T> items, Function<T, Object> element) {
    return with(name, items.stream().map(element).toList());
  }
}
