// What the browser and Python exchange, and what a host provides.

type Changes = Record<string, string>;
type Interval = [number, number];

/** Handled by pages/session/session.py. A link is relative to the site's root: `kernel?depth=3`. */
type SessionEvent =
  | { type: "open"; link: string }
  | { type: "navigate"; link: string; exact?: boolean }
  | { type: "change"; changes: Changes; dragging?: boolean; undoable?: boolean }
  | { type: "action"; action: string }
  | ({ type: "upload" } & Upload)
  | ({ type: "restore_upload"; settings: Changes } & Upload)
  | { type: "download" }
  | ({ type: "download"; figure: string; format: string; hasTitle: boolean } & Colors)
  | { type: "respond"; text: string }
  | { type: "download_responses"; lesson: string }
  | ({ type: "share" } & Sharing)
  | { type: "poll" };

/** The format is that of pages/session/lessons/responses.py. It starts with the response's text. */
type ResponseEntry = [string, ...unknown[]];

/** Sent with every event but a poll or a step of a drag. */
interface StoredResponses {
  /** The JSON of all entries, by key. */
  responses: string;
  isStorageBlocked: boolean;
}

interface Upload {
  name: string;
  /** In base 64. */
  content: string;
}

interface Sharing {
  addresses: string[];
  warning?: string;
}

/** Sent with every message, beside the frame's changed parts. */
interface Reply {
  link: string;
  isPending: boolean;
  isStale: boolean;
  hasUpload: boolean;
  progress: string;
  changedResponses: Record<string, ResponseEntry>;
  dialog?: string;
  /** For an SVG, PNG or HTML file, `text` is the JSON of a Plotly figure. */
  download?: { name: string; text: string };
}

interface Host {
  /** Rejects if the session is lost. The next request then reaches a new session. */
  request(event: SessionEvent): Promise<ArrayBuffer>;
  location: HostLocation;
  /** Whether Python has the upload after a reload, so that the browser need not store it. */
  keepsUpload?: boolean;
  /** Returns the URL of a file under assets/web. */
  resolveAsset(name: string): string | Promise<string>;
  describeSharing(): Promise<Sharing>;
  /** Returns a frame to show for `link` until Python has computed it. */
  loadPreview?(link: string): Promise<Preview | undefined>;
}

interface Preview {
  frame: import("./frame.js").Frame;
  reply: Reply;
  /** If not, the frame has the default settings in place of the link's. */
  isExact: boolean;
}

interface HostLocation {
  getLink(): string;
  setLink(link: string, addsHistoryEntry: boolean): void;
  /** `listener` is called when the link changes from outside, as on Back and Forward. */
  subscribe(listener: () => void): void;
  toUrl(link: string): string;
}

interface Layout {
  view: string;
  step: string;
  title: string;
  columns: { width: number; figures: { name: string; height: number }[] }[];
  panelWidth: number;
  isPresenting: boolean;
  isEmbedded: boolean;
}

interface FigureSpec {
  title: string;
  description: string;
  legend: LegendEntry[];
  markCount: number;
  handles: HandleSpec[];
  editor: EditorSpec | null;
}

interface LegendEntry {
  kind: "line" | "points" | "area";
  runs: string[];
  color: string;
  opacity: number;
  dash?: string;
  symbol?: string;
}

interface HandleSpec {
  name: string;
  axis: "x" | "y";
  origin: number;
  scale: number;
  isRelative: boolean;
  range: Interval;
  step: number;
  decimals: number;
}

interface EditorSpec {
  /** Of the settings that it edits. Only "erase" uses more than the first. */
  names: string[];
  mode: "points" | "heights" | "paint" | "erase" | "strokes" | "brush";
  ranges: [Interval, Interval];
  maxPoints: number;
}

interface AxisSpec {
  domain: Interval;
  layout: { type: string; visible: boolean; title: { text: string }; range: Interval };
}

interface AxesSpec {
  x: AxisSpec;
  y: AxisSpec;
  /** In units of the font size. */
  margin: { left: number; right: number; top: number; bottom: number };
  aspect: number | null;
  phoneAspect: number;
}

/** Coordinates run from 0 to 1 across the plot area. An array shorter than the mark repeats. */
interface BaseMark {
  name: string;
  color: string;
  clip: boolean;
  opacity: Float32Array;
  x: Float32Array;
  y: Float32Array;
  rowCount: number;
  columnCount: number;
}
type LineMark = BaseMark & { kind: "line"; width: Float32Array; dash: string };
type AreaMark = BaseMark & { kind: "polygon" | "bars" };
type PointsMark = BaseMark & {
  kind: "points";
  size: number;
  symbol: string;
  outline: boolean;
  errorEnds?: [Float32Array, Float32Array];
};
type LabelsMark = BaseMark & {
  kind: "labels";
  text: string[][];
  align: TextStyle["align"];
  offset: Interval;
  size: number;
  bold: boolean;
};
type HeatmapMark = BaseMark & {
  kind: "heatmap";
  levels: Uint16Array;
  shape: Interval;
  limits: Interval;
  scale: string[];
  smooth: boolean;
  colorbar?: { unit: string; ticks: [number, string][] };
};
type PicturesMark = BaseMark & { kind: "pictures"; pixels: Uint8Array; shape: number[] };
type Mark = LineMark | AreaMark | PointsMark | LabelsMark | HeatmapMark | PicturesMark;

/** All the parts of a frame that describe one figure, and the settings' values. */
interface FigureData {
  spec: FigureSpec;
  axes: AxesSpec;
  marks: Mark[];
  values: Changes;
}

interface Colors {
  foreground: string;
  background: string;
}

interface Theme extends Colors {
  fontFamily: string;
  fontSize: number;
}

interface Size {
  width: number;
  height: number;
}
interface Point {
  x: number;
  y: number;
}
type Box = Point & Size;

interface PathStyle {
  fill?: string;
  stroke?: string;
  width?: number;
  dash?: number[];
  opacity?: number;
}

interface TextStyle {
  color: string;
  size: number;
  align: "left" | "center" | "right";
  bold?: boolean;
  halo?: string;
}

/** What marks are painted on. */
interface Surface {
  drawPath(trace: (path: CanvasPath) => void, style: PathStyle): void;
  /** `runs` are alternately normal and subscript. */
  drawText(runs: string[], position: Point, style: TextStyle): void;
  drawImage(image: HTMLCanvasElement, box: Box, isSmooth: boolean): void;
  withClip(box: Box, draw: () => void): void;
}

/** Draws one figure's plot into an element. */
interface PlotRenderer {
  draw(data: FigureData, size: Size, theme: Theme): Promise<void>;
  destroy(): void;
}

interface Gesture {
  move(event: PointerEvent): void;
  end(hasMoved: boolean): void;
}

declare const Plotly: {
  react(element: HTMLElement, data: object[], layout: object, config: object): Promise<unknown>;
  toImage(figure: { data: object[]; layout: object }, options: object): Promise<string>;
  purge(element: HTMLElement): void;
};

interface VegaView {
  signal(name: string, value: unknown): VegaView;
  data(name: string, rows: object[]): VegaView;
  runAsync(): Promise<unknown>;
  finalize(): void;
}

declare const vega: {
  parse(spec: object): object;
  View: new (runtime: object, options: object) => VegaView;
};

declare const vegaLite: {
  compile(spec: object, options: { config: object }): { spec: object };
};
