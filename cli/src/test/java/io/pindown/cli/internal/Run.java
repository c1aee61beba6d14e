package io.pindown.cli.internal;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.inject.Module;
import io.pindown.cli.internal.output.Terminal;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;

/** One run of the command, in this JVM. */
public record Run(int code, String out, String err) {
  public static Run of(String... arguments) {
    return of(_ -> {}, false, arguments);
  }

  /** Runs arguments that have no spaces in them. */
  public static Run line(String arguments) {
    return of(arguments.split(" +"));
  }

  public static Run of(Module extra, boolean onTerminal, String... arguments) {
    return of(extra, onTerminal, new StringWriter(), arguments);
  }

  /** Starts a run whose standard error can be read while it goes on. */
  public static Future<Run> inBackground(StringWriter err, String... arguments) {
    FutureTask<Run> run = new FutureTask<>(() -> of(_ -> {}, false, err, arguments));
    Thread.ofPlatform().daemon().start(run);
    return run;
  }

  private static Run of(Module extra, boolean onTerminal, StringWriter err, String[] arguments) {
    StringWriter out = new StringWriter();
    Terminal terminal =
        new Terminal(new PrintWriter(out), new PrintWriter(err), onTerminal, onTerminal);
    int code = Main.run(terminal, extra, arguments);
    return new Run(code, out.toString(), err.toString());
  }

  public JsonObject json() {
    return JsonParser.parseString(out).getAsJsonObject();
  }

  public List<JsonObject> rows(String field) {
    return json().getAsJsonArray(field).asList().stream()
        .map(JsonElement::getAsJsonObject)
        .toList();
  }

  /** Returns the output with its alignment and wrapping undone. */
  public String words() {
    return out.replaceAll("\\s+", " ");
  }
}
