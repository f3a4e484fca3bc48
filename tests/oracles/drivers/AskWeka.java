import java.io.*;
import java.lang.reflect.Field;
import java.util.*;
import weka.classifiers.Classifier;
import weka.classifiers.trees.Id3;
import weka.classifiers.trees.j48.*;
import weka.core.*;

/** Reads "train.arff new.arff class options..." a line, and prints the tree as a line of JSON. */
public class AskWeka {
  public static void main(String[] unused) throws Exception {
    System.out.println("\"Weka " + Version.VERSION + "\"");
    for (Scanner lines = new Scanner(System.in); lines.hasNextLine();) {
      String[] words = lines.nextLine().trim().split(" ");
      Instances train = read(words[0]), fresh = read(words[1]);
      String[] options = Arrays.copyOfRange(words, 3, words.length);
      Classifier model = Classifier.forName("weka.classifiers.trees." + words[2], options);
      model.buildClassifier(train);
      List<String> shares = new ArrayList<>();
      for (int row = 0; row < fresh.numInstances(); row++)
        shares.add(Arrays.toString(model.distributionForInstance(fresh.instance(row))));
      String tree = model instanceof Id3 ? id3(model) : j48(field(model, "m_root"), train);
      System.out.println("{\"tree\":" + tree + ",\"probabilities\":" + shares + "}");
    }
  }

  static Instances read(String name) throws IOException {
    Instances table = new Instances(new FileReader(name));
    table.setClassIndex(table.numAttributes() - 1);
    return table;
  }

  /** Weka prints its trees rounded, and has no getters for the nodes. */
  static Object field(Object owner, String name) throws Exception {
    for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass())
      for (Field field : type.getDeclaredFields())
        if (field.getName().equals(name)) {
          field.setAccessible(true);
          return field.get(owner);
        }
    throw new NoSuchFieldException(name);
  }

  static String j48(Object node, Instances train) throws Exception {
    ClassifierSplitModel split = (ClassifierSplitModel) field(node, "m_localModel");
    List<Double> counts = new ArrayList<>();
    for (int at = 0; at < split.distribution().numClasses(); at++)
      counts.add(split.distribution().perClass(at));
    String text = "{\"counts\":" + counts;
    if ((boolean) field(node, "m_isLeaf"))
      return text + "}";
    double threshold = (double) field(split, "m_splitPoint");
    if (threshold != Double.MAX_VALUE)
      text += ",\"threshold\":" + threshold;
    List<String> children = new ArrayList<>();
    for (Object child : (Object[]) field(node, "m_sons")) children.add(j48(child, train));
    return text + "," + test(train.attribute(((C45Split) split).attIndex()), children);
  }

  static String id3(Object node) throws Exception {
    Attribute column = (Attribute) field(node, "m_Attribute");
    if (column == null)
      return "{\"shares\":" + Arrays.toString((double[]) field(node, "m_Distribution")) + "}";
    List<String> children = new ArrayList<>();
    for (Object child : (Object[]) field(node, "m_Successors")) children.add(id3(child));
    return "{" + test(column, children);
  }

  static String test(Attribute column, List<String> children) {
    return "\"column\":\"" + column.name() + "\",\"children\":" + children + "}";
  }
}
